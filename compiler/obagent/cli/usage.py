"""Refuses what click would drop in silence, in every command: a repeated or an empty value."""

from collections import Counter

import click

# The type of an option whose empty value means something, such as a list with no item.
MAY_BE_EMPTY = click.types.StringParamType()


def check_usage(command: click.Command, name: str, parent: click.Context, args: list[str]) -> None:
    ctx = click.Context(command, parent, name, **command.context_settings)
    try:
        values, rest, given = command.make_parser(ctx).parse_args([*args])
    except click.UsageError:
        return  # click is about to say so.
    for parameter, times in Counter(given).items():
        value = values.get(parameter.name or "")
        if times > 1 and not _may_repeat(parameter):
            ctx.fail(f"{parameter.get_error_hint(ctx)} is given {times} times; give it once")
        each = value if isinstance(value, list | tuple) else [value]
        if "" in each and parameter.type is not MAY_BE_EMPTY:
            ctx.fail(f"{parameter.get_error_hint(ctx)} is empty; give it a value, or leave it out")
    if rest and isinstance(command, click.Group) and (inner := command.get_command(ctx, rest[0])):
        check_usage(inner, rest[0], ctx, rest[1:])


def _may_repeat(parameter: click.Parameter) -> bool:
    is_switch = isinstance(parameter, click.Option) and (parameter.is_flag or parameter.count)
    return parameter.multiple or (is_switch and not parameter.secondary_opts)
