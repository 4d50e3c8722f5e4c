"""The tree of a parsed script."""

from dataclasses import dataclass
from typing import NamedTuple

from kaldi_doctor.forecasting.recipes.shell.values import Place


class Chars(NamedTuple):
    text: str
    quoted: bool


class Parameter(NamedTuple):
    """${PREFIX NAME [INDEX] OPERATOR OPERANDS}, where the prefix is # or !."""

    name: str
    quoted: bool
    prefix: str = ""
    subscript: "ShellWord | None" = None
    operator: str = ""
    operands: "tuple[ShellWord, ...]" = ()


class Substitution(NamedTuple):
    body: "Node"
    quoted: bool
    as_file: bool = False
    """<(...) in place of $(...)."""


class Calculation(NamedTuple):
    expression: "ShellWord"
    quoted: bool


Part = Chars | Parameter | Substitution | Calculation


class ShellWord(NamedTuple):
    parts: tuple[Part, ...]
    place: Place

    @property
    def bare(self) -> str | None:
        """Its text, if it has neither quotes nor expansions."""
        first = self.parts[0] if len(self.parts) == 1 else None
        return first.text if isinstance(first, Chars) and not first.quoted else None


class Assignment(NamedTuple):
    name: str
    subscript: ShellWord | None
    appends: bool
    value: "ShellWord | list[ShellWord]"
    place: Place


@dataclass
class Redirect:
    """The target of a here-document is its body, which is filled in when its line ends."""

    stream: str
    operator: str
    target: ShellWord


class SimpleCommand(NamedTuple):
    assignments: list[Assignment]
    words: list[ShellWord | Assignment]
    """Assignments stand here after `local`, `export` and their like."""
    place: Place


class Redirected(NamedTuple):
    body: "Node"
    redirects: list[Redirect]


class Pipeline(NamedTuple):
    commands: "list[Node]"
    negated: bool


class AndOr(NamedTuple):
    first: "Node"
    rest: "list[tuple[str, Node]]"


class CommandList(NamedTuple):
    commands: "list[Node]"


class Subshell(NamedTuple):
    body: "Node"


class IfClause(NamedTuple):
    condition: "Node"
    then: "Node"
    otherwise: "Node"


class ForLoop(NamedTuple):
    name: str
    words: list[ShellWord]
    body: "Node"


class WhileLoop(NamedTuple):
    """Also `until`, with the condition negated, and `for ((...))`, which has a step."""

    condition: "Node"
    body: "Node"
    step: "Node"


class CaseArm(NamedTuple):
    patterns: list[ShellWord]
    body: "Node"
    ending: str


class CaseClause(NamedTuple):
    subject: ShellWord
    arms: list[CaseArm]


class FunctionDefinition(NamedTuple):
    name: str
    body: "Node"


class BracketTest(NamedTuple):
    """One test inside [[ ]]. The operators between tests become AndOr and Pipeline."""

    words: list[ShellWord]


class ArithmeticCommand(NamedTuple):
    expression: ShellWord


class SyntaxFault(NamedTuple):
    """Ends a script. Bash runs the commands before a syntax error, so it matters only if it is reached."""

    message: str


Node = (
    SimpleCommand
    | Redirected
    | Pipeline
    | AndOr
    | CommandList
    | Subshell
    | IfClause
    | ForLoop
    | WhileLoop
    | CaseClause
    | FunctionDefinition
    | BracketTest
    | ArithmeticCommand
    | SyntaxFault
)
NOTHING = CommandList([])
