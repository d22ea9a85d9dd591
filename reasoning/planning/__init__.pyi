from .grounding import GroundTask, ground
from .orders import PartialOrderPlan
from .progression import estimates, plan
from .refinement import partial_order_plan
from .results import Plan
from .steps import Step
from .subgoals import regression
from .tasks import Action, Task, read_pddl
from .validation import Validation, read_plan, validate

__all__ = [
    "Action",
    "GroundTask",
    "PartialOrderPlan",
    "Plan",
    "Step",
    "Task",
    "Validation",
    "estimates",
    "ground",
    "partial_order_plan",
    "plan",
    "read_pddl",
    "read_plan",
    "regression",
    "validate",
]
