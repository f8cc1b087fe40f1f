"""Best-first search for a proof.

A goal gets a proof only from a step all of whose premises and guards already have theirs, so the order
of the search can make it slow but not wrong, and no proof is circular.
"""

import heapq
import itertools
from contextlib import suppress
from dataclasses import dataclass, field

from thresholds.engines.prover.clock import Stuck, remaining, tick
from thresholds.engines.prover.guide import plausible
from thresholds.engines.prover.regions import Goal
from thresholds.engines.prover.rules import Step
from thresholds.engines.prover.signs import evident
from thresholds.engines.prover.strategy import Tries, difficulty, plans

_PER_STEP = 0.35
_PER_RETRY = 0.6
_PER_ROUND = 1.5


@dataclass(eq=False)
class Node:
    goal: Goal
    cost: float
    #: The goals on the way by which it was first reached, and itself.
    lineage: frozenset[Goal]
    #: The goal and step that it was first a premise of.
    origin: tuple[Goal, Step] | None
    #: The step that proves it, once there is one.
    proof: Step | None = None
    #: The attempts that need it.
    waiting: list["Attempt"] = field(default_factory=list)


@dataclass(eq=False)
class Attempt:
    node: Node
    step: Step
    cost: float
    unproved: list[Goal]


class Search:
    """Goals, the attempts on them, and the proofs found so far."""

    def __init__(self) -> None:
        self._nodes: dict[Goal, Node] = {}
        self._queue: list[tuple[float, int, Node, float, Tries | None]] = []
        self._order = itertools.count()
        self._target: Node | None = None
        self._parked: list[tuple[float, int, Node, float, Tries | None]] = []

    def proof(self, goal: Goal) -> Step | None:
        node = self._nodes.get(goal.trimmed())
        return node.proof if node else None

    def prove(self, goal: Goal, seconds: float) -> bool | None:
        """Work on `goal` for about so long. Return False if nothing is left to try, and None if much is."""
        pause = remaining() - seconds
        self._target = self._node(goal, None)
        self._unpark()
        while self._queue and self._target.proof is None:
            if remaining() <= pause:
                return None
            tick()
            item = heapq.heappop(self._queue)
            _, _, node, surcharge, tries = item
            if node.proof is not None:
                continue
            if not self._needed(node):
                self._parked.append(item)
                continue
            with suppress(Stuck):
                self._work(node, surcharge, tries)
        return self._target.proof is not None

    def _work(self, node: Node, surcharge: float, tries: Tries | None) -> None:
        if tries is None:
            for cost, planned in plans(node.goal, node.origin):
                self._push(node, cost, planned)
            return
        for attempt in tries:
            try:
                step = attempt()
                if step is None:
                    return self._push(node, surcharge + _PER_ROUND, tries)
                goals = [premise.goal.trimmed() for premise in step.premises] + list(step.guards)
                if not node.lineage.isdisjoint(goals) or not all(plausible(goal) for goal in goals):
                    continue
            except Stuck:
                continue
            self._push(node, surcharge + _PER_RETRY, tries)
            return self._advance(Attempt(node, step, node.cost + _PER_STEP + surcharge * 0.6, goals))

    def _advance(self, first: Attempt) -> None:
        """Move attempts on to their next open premise, and pass finished proofs upward."""
        pending = [first]
        while pending:
            attempt = pending.pop()
            while attempt.unproved and attempt.node.proof is None:
                child = self._node(attempt.unproved[0], attempt)
                if child.proof is None:
                    if child.waiting:
                        self._unpark()
                    child.waiting.append(attempt)
                    break
                attempt.unproved.pop(0)
                # An attempt that is partly done deserves more patience.
                attempt.cost -= 0.3
            if not attempt.unproved and attempt.node.proof is None:
                attempt.node.proof = attempt.step
                pending += attempt.node.waiting

    def _node(self, goal: Goal, parent: Attempt | None) -> Node:
        goal = goal.trimmed()
        if goal not in self._nodes:
            try:
                reason = evident(*goal)
            except Stuck:
                reason = None
            node = self._nodes[goal] = Node(
                goal, 0, frozenset([goal]), None, Step((reason,)) if reason else None
            )
            if parent:
                node.cost, node.origin = parent.cost, (parent.node.goal, parent.step)
                node.lineage |= parent.node.lineage
            self._push(node, 0, None)
        return self._nodes[goal]

    def _push(self, node: Node, surcharge: float, tries: Tries | None) -> None:
        priority = node.cost + surcharge + difficulty(node.goal)
        heapq.heappush(self._queue, (priority, next(self._order), node, surcharge, tries))

    def _unpark(self) -> None:
        while self._parked:
            heapq.heappush(self._queue, self._parked.pop())

    def _needed(self, node: Node) -> bool:
        """Say whether a chain of open attempts leads from the target to this goal."""
        seen, stack = {node}, [node]
        while stack:
            current = stack.pop()
            if current is self._target:
                return True
            parents = {a.node for a in current.waiting if a.node.proof is None} - seen
            seen |= parents
            stack += parents
        return False
