"""Why something is open or closed to an agent.

Each verdict is the judge's. The steps only say which lines of the policy led to it.
"""

from obagent.review.explain.explanation import Chain, Explanation
from obagent.review.explain.tools import explain

__all__ = ["Chain", "Explanation", "explain"]
