"""How far the mending of one request has come. It holds no content, so it can be kept for the SDK's next attempt."""

from collections.abc import Mapping

import attrs

from weft_codec._rejections.case import Scope
from weft_codec._rejections.mending import PIN
from weft_codec._rejections.reading import Rejection
from weft_codec._rejections.remedies import Step
from weft_codec._rules.plan import Fix, Plan


@attrs.frozen
class Search:
    """Guesses at the file behind an error. Each replaces the one before."""

    plan_before: Plan
    subject: object
    next_guess: int


@attrs.frozen
class Progress:
    plan: Plan
    scopes: Mapping[Fix, Scope] = attrs.Factory(dict)
    """Of the fixes that this call's rejections have brought."""
    search: Search | None = None
    answers: Mapping[int, list[Fix]] = attrs.Factory(dict)
    """By the hash of an error's words, the fixes that it brought."""

    def facing(self, rejection: Rejection) -> tuple[Plan, int]:
        """The plan to build on, and the next guess. If the error has moved on, the last guess was right, and stays."""
        if self.search and self.search.subject == rejection.subject:
            return self.search.plan_before, self.search.next_guess
        return self.plan, 0

    def taking(self, step: Step, rejection: Rejection) -> "Progress":
        before, _ = self.facing(rejection)
        scope, guess = step.proposal.scope, step.proposal.guess
        # A rule about sampling brings the older version with it.
        added = [fix for fix in (*step.plan.fixes, *step.mended.used & {PIN}) if fix not in before.fixes]
        search = None if guess is None else Search(before, rejection.subject, guess + 1)
        # If the error has come again, what it brought before was only a guess.
        error = hash(rejection.words)
        in_vain = {fix: Scope.CONVERSATION for fix in self.answers.get(error, ()) if self.scopes[fix] is Scope.MODEL}
        scopes = {**self.scopes, **in_vain, **dict.fromkeys(added, scope)}
        return Progress(step.plan, scopes, search, {**self.answers, error: added})
