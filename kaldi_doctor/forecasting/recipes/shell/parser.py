"""From the text of a bash script to its tree."""

import re
from collections.abc import Callable

from kaldi_doctor.core.errors import DoctorError
from kaldi_doctor.core.wording import quoted
from kaldi_doctor.forecasting.recipes.shell import syntax
from kaldi_doctor.forecasting.recipes.shell.scanner import NAME, WordScanner
from kaldi_doctor.forecasting.recipes.shell.syntax import NOTHING, Assignment, Chars, Node, Redirect, ShellWord
from kaldi_doctor.forecasting.recipes.shell.values import Place

DECLARATIONS = ("local", "export", "declare", "typeset", "readonly")
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_TOKEN = re.compile(r";;&|;;|;&|&&|\|\||\|&|[;&|()\n]|[^ \t\n;&|()<>]*")
_REDIRECT = re.compile(r"([0-9]*)(<<<|<<-|<<|&>>|&>|>>|>&|<&|>\||<>|[<>](?!\())")
_ASSIGNMENT = re.compile(rf"({NAME})(?=(?:\[[^\]\n]*\])?\+?=)")
_FUNCTION = re.compile(r"function[ \t]+([\w.:-]+)(?:[ \t]*\([ \t]*\))?|([\w.:-]+)[ \t]*\([ \t]*\)")
_COMPARISON = re.compile("[<>]")
_LINE = re.compile(r"([^\n]*)\n?")
_INVISIBLE = {
    r"(?m)^[^#\n]*?[\xa0\u2000-\u200b\u3000]": "a Unicode space, which bash does not take for a blank",
    r"(?m)^[^#\n]*\\[ \t]+$": "blanks after a backslash, so it is not continued",
    r"(?m)^[^#\n]*\x1b": "terminal colour codes",
}
_CASE_ENDINGS = (";;", ";&", ";;&")
_CLOSERS = {"then", "elif", "else", "fi", "do", "done", "esac", "}", ")", *_CASE_ENDINGS}


def parse_script(text: str, start: Place) -> Node:
    return _Parser(text, start).script()


class _Parser(WordScanner):
    def __init__(self, text: str, start: Place) -> None:
        super().__init__(text, start)
        self._open_documents: list[Redirect] = []

    def script(self) -> Node:
        commands: list[Node] = []
        try:
            self._commands(commands)
            if self.at < len(self.text):
                raise self._unexpected()
        except DoctorError as error:
            commands.append(syntax.SyntaxFault(f"{error}{self._hidden_cause()}"))
        except RecursionError:
            commands.append(syntax.SyntaxFault(str(self.error("it is nested too deeply"))))
        return syntax.CommandList(commands)

    def _hidden_cause(self) -> str:
        """An editor does not show these, and bash stumbles only some lines later."""
        for pattern, cause in _INVISIBLE.items():
            if found := re.search(pattern, self.text):
                self.at = found.end()
                return f"; line {self.place.line} has {cause}"
        return ""

    def substituted_commands(self) -> Node:
        return self._until(")")

    def commands_in(self, text: str, start: Place) -> Node:
        return parse_script(text, start)

    def _next(self) -> str:
        """The operator or plain word that follows, which is not taken."""
        self.take_match(_BLANKS)
        found = _TOKEN.match(self.text, self.at)
        return found[0] if found else ""

    def _accept(self, *tokens: str) -> str:
        token = self._next()
        return token if token in tokens and self.take(token) else ""

    def _unexpected(self) -> DoctorError:
        return self.error(f"{quoted(self._next())} is not expected here" if self._next() else "it ends too early")

    def _expect(self, token: str, opened: Place) -> None:
        if not self._accept(token):
            found = f"{quoted(self._next())} at line {self.place.line}" if self._next() else "the end of the file"
            raise self.error(f"expected {quoted(token)}, but found {found}", opened)

    def _newlines(self) -> None:
        while self._accept("\n"):
            while self._open_documents:
                self._read_document(self._open_documents.pop(0))

    def _read_document(self, redirect: Redirect) -> None:
        ending = "".join(part.text for part in redirect.target.parts if isinstance(part, Chars))
        place, lines = self.place, []
        while self.at < len(self.text) and (found := self.take_match(_LINE)):
            line = found[1].lstrip("\t") if redirect.operator == "<<-" else found[1]
            if line == ending:
                break
            lines.append(f"{line}\n")
        else:
            if ending in map(str.strip, lines):
                raise self.error(
                    f"the here-document never ends, as there are blanks around its {quoted(ending)}", place
                )
        if redirect.target.bare is None:
            redirect.target = ShellWord((Chars("".join(lines), True),), place)
        else:
            redirect.target = _Parser("".join(lines), place).word("", quoted=True)

    def _commands(self, commands: list[Node]) -> Node:
        self._newlines()
        while self._next() not in _CLOSERS and self.at < len(self.text):
            command = self._and_or(self._pipeline)
            ending = self._accept(";", "&")
            if not ending and self._next() not in (*_CLOSERS, "\n") and self.at < len(self.text):
                raise self._unexpected()
            self._newlines()
            commands.append(syntax.Subshell(command) if ending == "&" else command)
        return syntax.CommandList(commands)

    def _until(self, closer: str) -> Node:
        opened, body = self.place, self._commands([])
        self._expect(closer, opened)
        return body

    def _and_or(self, operand: Callable[[], Node], operators: tuple[str, ...] = ("&&", "||")) -> Node:
        first, rest = operand(), []
        while operator := self._accept(*operators):
            self._newlines()
            rest.append((operator, operand()))
        return syntax.AndOr(first, rest) if rest else first

    def _pipeline(self) -> Node:
        negated = False
        while word := self._accept("!", "time"):
            negated ^= word == "!"
        commands = [self._command()]
        while self._accept("|", "|&"):
            self._newlines()
            commands.append(self._command())
        return syntax.Pipeline(commands, negated) if negated or len(commands) > 1 else commands[0]

    def _command(self) -> Node:
        redirects: list[Redirect] = []
        if (body := self._compound()) is None:
            body = self._simple(redirects)
        while self._redirect(redirects):
            pass
        return syntax.Redirected(body, redirects) if redirects else body

    def _compound(self) -> Node | None:
        self.take_match(_BLANKS)
        if expression := self.arithmetic():
            return syntax.ArithmeticCommand(expression)
        if function := self.take_match(_FUNCTION):
            self._newlines()
            return syntax.FunctionDefinition(function[1] or function[2], self._command())
        opened = self.place
        match self._accept("(", "{", "if", "for", "while", "until", "case", "[["):
            case "(":
                return syntax.Subshell(self._until(")"))
            case "{":
                return self._until("}")
            case "if":
                return self._if(opened)
            case "for":
                return self._for(opened)
            case "while":
                return syntax.WhileLoop(self._until("do"), self._until("done"), NOTHING)
            case "until":
                return syntax.WhileLoop(syntax.Pipeline([self._until("do")], True), self._until("done"), NOTHING)
            case "case":
                return self._case(opened)
            case "[[":
                return self._tests_until("]]")
        return None

    def _if(self, opened: Place) -> Node:
        condition, then = self._until("then"), self._commands([])
        if self._accept("elif"):
            return syntax.IfClause(condition, then, self._if(opened))
        otherwise = self._commands([]) if self._accept("else") else NOTHING
        self._expect("fi", opened)
        return syntax.IfClause(condition, then, otherwise)

    def _for(self, opened: Place) -> Node:
        self.take_match(_BLANKS)
        if self.take("(("):
            start, test, step = (self.closed_word(end, quoted=True) for end in (";", ";", "))"))
            condition = syntax.ArithmeticCommand(test) if test.parts else NOTHING
            loop = syntax.WhileLoop(condition, self._loop_body(opened), syntax.ArithmeticCommand(step))
            return syntax.CommandList([syntax.ArithmeticCommand(start), loop])
        name = self._word().bare or ""
        self._newlines()
        words = self._words(";", "\n") if self._accept("in") else [ShellWord((syntax.Parameter("@", True),), opened)]
        return syntax.ForLoop(name, words, self._loop_body(opened))

    def _loop_body(self, opened: Place) -> Node:
        self._accept(";")
        self._newlines()
        if self._accept("{"):
            return self._until("}")
        self._expect("do", opened)
        return self._until("done")

    def _case(self, opened: Place) -> Node:
        subject, arms = self._word(), []
        self._newlines()
        self._expect("in", opened)
        self._newlines()
        while not self._accept("esac"):
            self._accept("(")
            patterns = [self._word()]
            while self._accept("|"):
                patterns.append(self._word())
            self._expect(")", self.place)
            arms.append(syntax.CaseArm(patterns, self._commands([]), self._accept(*_CASE_ENDINGS) or ";;"))
            self._newlines()
        return syntax.CaseClause(subject, arms)

    def _tests_until(self, closer: str) -> Node:
        # Unlike between commands, && binds more tightly than || here.
        opened, tests = self.place, self._and_or(lambda: self._and_or(self._test, ("&&",)), ("||",))
        self._expect(closer, opened)
        return tests

    def _test(self) -> Node:
        self._newlines()
        if self._accept("!"):
            return syntax.Pipeline([self._test()], True)
        if self._accept("("):
            return self._tests_until(")")
        words: list[ShellWord] = []
        while self._next() not in ("]]", "&&", "||", ")", "\n"):
            if sign := self.take_match(_COMPARISON):
                words.append(ShellWord((Chars(sign[0], False),), self.place))
            elif words and words[-1].bare in ("=~", "==", "!=", "="):
                words.append(self.word(" \t\n)", nested=")"))
            else:
                words.append(self._word())
        self._newlines()
        return syntax.BracketTest(words)

    def _word(self) -> ShellWord:
        self.take_match(_BLANKS)
        if not (word := self.word()).parts:
            raise self._unexpected()
        return word

    def _words(self, *enders: str) -> list[ShellWord]:
        words = []
        while self._next() not in enders:
            words.append(self._word())
        return words

    def _redirect(self, redirects: list[Redirect]) -> bool:
        self.take_match(_BLANKS)
        if found := self.take_match(_REDIRECT):
            redirects.append(Redirect(found[1], found[2], self._word()))
            if found[2] in ("<<", "<<-"):
                self._open_documents.append(redirects[-1])
        return bool(found)

    def _simple(self, redirects: list[Redirect]) -> Node:
        command = syntax.SimpleCommand([], [], self.place)
        while True:
            if self._redirect(redirects):
                continue
            first = command.words[0] if command.words else None
            may_assign = not first or (isinstance(first, ShellWord) and first.bare in DECLARATIONS)
            if may_assign and (assignment := self._assignment()):
                (command.words if first else command.assignments).append(assignment)
            elif (word := self.word()).parts:
                command.words.append(word)
            elif command.words or command.assignments or redirects:
                return command
            else:
                raise self._unexpected()

    def _assignment(self) -> Assignment | None:
        place = self.place
        if not (name := self.take_match(_ASSIGNMENT)):
            return None
        subscript = self.closed_word("]") if self.take("[") else None
        appends = self.take("+")
        self.take("=")
        if not self.take("("):
            return Assignment(name[1], subscript, appends, self.word(), place)
        items: list[ShellWord] = []
        while not self._accept(")"):
            items += self._words("\n", ")")
            self._newlines()
        return Assignment(name[1], subscript, appends, items, place)
