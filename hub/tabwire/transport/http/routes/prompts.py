"""What the Studio needs for editing a prompt. The prompt itself is read and saved like any other definition."""

from fastapi import APIRouter
from pydantic import BaseModel

from tabwire.core.agent.modes import fill
from tabwire.core.definitions.prompt import INJECTED, Prompt
from tabwire.transport.http.access import Author
from tabwire.values import checked

router = APIRouter(tags=["Prompts"])


class PromptTrial(BaseModel):
    prompt: Prompt
    user_input: str = ""
    inputs: dict[str, str] = {}


@router.get("/prompts/variables")
async def list_prompt_variables(_: Author) -> dict[str, str]:
    """What a template can use in Prompt mode besides its inputs, and what each holds."""
    return INJECTED


@router.post("/prompts/preview")
async def preview_prompt(trial: PromptTrial, _: Author) -> str:
    """The template as a model would be sent it. What has no value yet stands as its name in angle brackets."""
    blanks = {each.name: f"<{each.name}>" for each in trial.prompt.inputs if each.default is None}
    injected = {name: f"<{name}>" for name in INJECTED} | {"tools": ["<tool>"], "variables": {}}
    injected["user_input"] = checked(trial.user_input) or "<user_input>"
    return fill(trial.prompt, blanks | checked(trial.inputs), injected)
