"""Generates schemas/plan.schema.json from the plan's types."""

import json

import msgspec

from obagent.plan.model import FORMAT, Plan


def plan_schema() -> str:
    schema = msgspec.json.schema(Plan)
    root = schema["$defs"].pop("Plan")
    root["properties"]["format"] = {"const": FORMAT}
    draft = "https://json-schema.org/draft/2020-12/schema"
    return json.dumps({"$schema": draft, **root, "$defs": schema["$defs"]}, indent=2)


if __name__ == "__main__":
    print(plan_schema())
