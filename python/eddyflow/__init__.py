"""Handlers for Eddy's flows. `python -m eddyflow worker` runs them."""

from .context import Aborted, AsyncContext, Context, Report
from .decorator import handler

__all__ = ["Aborted", "AsyncContext", "Context", "Report", "handler"]
