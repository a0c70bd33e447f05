"""The relation store: what the user has confirmed about pairs of approved assertions."""

from graphlib import CycleError, TopologicalSorter
from typing import Literal, Self

from pydantic import Field, model_validator

from echo_notes.core.errors import UsageError
from echo_notes.memory.store.formats import (
    PluginFile,
    PluginObject,
    Text,
    normal_name,
    plugin_fingerprint,
)
from echo_notes.vault.properties import timestamp

RelationType = Literal["conflicts", "supplements", "refines", "supersedes", "invalidates"]
HIDING = ("supersedes", "invalidates")
_SYMMETRIC = ("conflicts", "supplements")


class Endpoint(PluginObject):
    """An assertion as it was when the relation was confirmed."""

    candidate_id: Text
    candidate_path: Text
    review_path: Text
    assertion_id: Text
    transcript_path: Text
    subject_type: Text
    subject_name: Text
    predicate: Text
    effective_value: Text
    observed_at: Text

    @property
    def key(self) -> str:
        return f"{self.candidate_path}\n{self.assertion_id}"


class RelationEvent(PluginObject):
    at: str
    action: Literal["confirmed", "revoked"]
    note: str = ""
    source: Endpoint
    target: Endpoint


class Relation(PluginObject):
    id: str
    type: RelationType
    status: Literal["active", "revoked"]
    source: Endpoint
    target: Endpoint
    note: str = ""
    created_at: str
    updated_at: str
    history: list[RelationEvent] = Field(min_length=1)

    @property
    def pair(self) -> frozenset[str]:
        return frozenset((self.source.key, self.target.key))

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        ends = self.source, self.target
        if (
            self.id != relation_id(self.type, *ends)
            or len(self.pair) != 2
            or len({(end.subject_type, normal_name(end.subject_name)) for end in ends}) != 1
            or self.history[0].action != "confirmed"
            or (self.history[-1].action == "confirmed") != (self.status == "active")
        ):
            raise ValueError("the relation does not fit its id, ends or history")
        return self


class Relations(PluginFile):
    updated_at: str
    relations: dict[str, Relation]

    @property
    def active(self) -> list[Relation]:
        return [relation for relation in self.relations.values() if relation.status == "active"]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (
            any(key != relation.id for key, relation in self.relations.items())
            or len({relation.pair for relation in self.active}) != len(self.active)
            or self._has_cycle()
        ):
            raise ValueError("the relations contradict each other")
        return self

    def confirm(self, type: RelationType, source: Endpoint, target: Endpoint, note: str) -> str:
        """Confirm or renew a relation, and return its id."""
        key, now = relation_id(type, source, target), timestamp()
        for other in self.active:
            if other.pair == {source.key, target.key} and other.id != key:
                raise UsageError(
                    f"These two are related already ({other.type}). "
                    f"Run `echo-notes memory revoke {other.id}` first."
                )
        event = RelationEvent(at=now, action="confirmed", note=note, source=source, target=target)
        former = self.relations.get(key)
        said = {"status": "active", "source": source, "target": target, "note": note}
        if former and all(getattr(former, name) == value for name, value in said.items()):
            return key
        self.relations[key] = Relation.model_validate(
            {
                **(former.model_dump(by_alias=False) if former else {"created_at": now}),
                **{"id": key, "type": type, "updated_at": now, **said},
                "history": [*(former.history if former else []), event],
            }
        )
        self.updated_at = now
        if self._has_cycle():
            raise UsageError(
                "That would close a circle in which each memory hides the next. "
                "Revoke one of the earlier relations first."
            )
        return key

    def revoke(self, key: str, note: str) -> None:
        relation = self.relations[key]
        if relation.status == "active":
            relation.status = "revoked"
            relation.updated_at = self.updated_at = timestamp()
            relation.history.append(
                RelationEvent(
                    at=relation.updated_at,
                    action="revoked",
                    note=note,
                    source=relation.source,
                    target=relation.target,
                )
            )

    def _has_cycle(self) -> bool:
        order = TopologicalSorter[str]()
        for relation in self.active:
            if relation.type in HIDING:
                order.add(relation.source.key, relation.target.key)
        try:
            order.prepare()
        except CycleError:
            return True
        return False


def relation_id(type: str, source: Endpoint, target: Endpoint) -> str:
    keys = [source.key, target.key]
    if type in _SYMMETRIC:
        keys.sort(key=lambda key: key.encode("utf-16-be"))
    return f"relation-{plugin_fingerprint(type, *keys)}"
