"""A workspace in the plugin's formats, written here from their description."""

import json

import pytest

from echo_notes.memory.api import Memory
from echo_notes.memory.store.formats import plugin_fingerprint
from tests.support.memory import showing
from tests.support.notes import write

AT = "2026-01-05T08:00:00.000Z"
ROOT = "知识/记忆"


def fence(name, data):
    text = json.dumps(data, ensure_ascii=False, indent=2)
    return f"<!-- {name}:start -->\n```json\n{text}\n```\n<!-- {name}:end -->"


def candidate(vault, name, value, status):
    """Writes a package of schema 1, and returns its assertion as the end of a relation."""
    transcript, code = f"{name}/{name}.transcript.md", plugin_fingerprint(name)
    write(
        vault,
        transcript,
        f'---\ntype: audio-transcript\nsource_audio_path: "{name}.m4a"\nstatus: done\n---\n\n'
        f"<!-- echo-notes-transcript:start -->\n# 转写稿 {name}\n\n**说话人 1（01:05-01:12）**\n\n"
        f"好的，{value}。\n<!-- echo-notes-transcript:end -->\n",
    )
    path = f"{ROOT}/02 记忆候选/2026-01-05 {name}.transcript {code[:8]}.md"
    about = {"subjectType": "project", "subjectName": "星河", "predicate": "预算", "observedAt": AT}
    assertion = about | {
        **{"category": "status", "value": value, "confidence": 0.9, "evidenceQuote": value},
        **{"id": plugin_fingerprint(value), "sourcePath": transcript, "chunkIndex": 1},
    }
    source = {"transcriptPath": transcript, "transcriptTitle": name, "analysisTemplateIds": []}
    package = {
        **{"schemaVersion": 1, "id": f"memory-{code[:16]}", "fingerprint": code, "createdAt": AT},
        **{"provider": "deepseek", "model": "m", "traceIds": []},
        **{"source": source, "assertions": [assertion]},
    }
    write(vault, path, f"# 记忆候选\n\n{fence('echo-memory-data', package)}\n")
    names = {"candidateId": package["id"], "candidatePath": path}
    review = path.replace(".md", ".review.md")
    if status:
        state = {"status": status, "effectiveValue": value, "note": "", "effectiveTier": "core"}
        entry = state | {"assertionId": assertion["id"], "reviewedAt": AT, "reviewAfter": "2027"}
        sidecar = names | {"schemaVersion": 1, "candidateFingerprint": code, "updatedAt": AT}
        sidecar["reviews"] = {assertion["id"]: entry | {"history": [state | {"at": AT}]}}
        start, end = (f"<!-- echo-memory-review:managed:{edge} -->" for edge in ("start", "end"))
        data = fence("echo-memory-review-data", sidecar)
        write(vault, review, f"## 人工补充\n\n我的备注\n\n{start}\n{data}\n{end}\n")
    ends = {"reviewPath": review, "assertionId": assertion["id"], "transcriptPath": transcript}
    return about | names | ends | {"effectiveValue": value}


@pytest.fixture
def adopted(vault):
    write(vault, ".obsidian/plugins/echo-notes/data.json", json.dumps({"memoryRootFolder": ROOT}))
    old = candidate(vault, "一月", "预算是五十万元", "approved")
    new = candidate(vault, "二月", "预算是八十万元", "approved")
    candidate(vault, "三月", "预算是九十万元", None)
    keys = (f"{end['candidatePath']}\n{end['assertionId']}" for end in (new, old))
    relation_id = f"relation-{plugin_fingerprint('supersedes', *keys)}"
    said = {"source": new, "target": old, "note": ""}
    relation = said | {
        **{"id": relation_id, "type": "supersedes", "status": "active"},
        **{"createdAt": AT, "updatedAt": AT, "history": [said | {"at": AT, "action": "confirmed"}]},
    }
    store = {"schemaVersion": 1, "updatedAt": AT, "relations": {relation_id: relation}}
    write(vault, f"{ROOT}/99 系统/echo-memory-relations.json", json.dumps(store))
    manifest = {
        **{"schemaVersion": 1, "rootFolder": ROOT, "language": "zh", "initializedAt": AT},
        "user": {"displayName": "安", "role": "产品", "recentGoal": "发布"},
        "paths": {"home": f"{ROOT}/我的首页.md"},
        **{"runs": {}, "entityIndex": {"project:星河": f"{ROOT}/03 实体/项目/星河.md"}, "later": 1},
    }
    write(vault, f"{ROOT}/99 系统/echo-memory.json", json.dumps(manifest))
    write(vault, f"{ROOT}/03 实体/项目/星河.md", "# 星河\n\n## 人工内容\n\n手写内容\n")
    memory = Memory(vault.root)
    assert memory.init("Someone else")["adopted"]
    return memory


def test_the_fingerprint_matches_the_vectors_of_the_format():
    assert plugin_fingerprint("") == "811c9dc59e3779b900000000"
    assert plugin_fingerprint("project:回声😀") == "5e4c9587f6d04fd30000000c"


def test_reviews_relations_and_pages_are_adopted(vault, adopted):
    entries = {entry.value[3:]: entry for entry in adopted.entries()}
    assert {value: (e.status, e.hidden) for value, e in entries.items()} == {
        "五十万元": ("approved", True),
        "八十万元": ("approved", False),
        "九十万元": ("pending", False),
    }
    assert (entries["八十万元"].speaker, entries["八十万元"].start_s) == ("说话人 1", 65)
    profile = vault.path(f"{ROOT}/03 实体/项目/星河.md").read_text()
    assert "手写内容" in profile and "八十万" in profile and "[[二月.m4a#t=65|" in profile
    assert not showing(vault, "五十万") and not showing(vault, "九十万")
    assert vault.path(f"{ROOT}/我的首页.md").exists() and not vault.path("Echo Memory").exists()
    assert vault.path(entries["九十万元"].review).exists()


def test_our_changes_keep_the_fields_that_only_the_plugin_knows(vault, adopted):
    adopted.revoke(adopted.relations()[0]["id"])
    entry = next(entry for entry in adopted.entries() if "五十万" in entry.value)
    adopted.correct(entry.id, "预算是五十五万元")
    text = vault.path(entry.review).read_text()
    assert "我的备注" in text and '"reviewAfter": "2027"' in text and "null" not in text
    assert showing(vault, "五十五万")
    manifest = json.loads(vault.path(f"{ROOT}/99 系统/echo-memory.json").read_text())
    assert (manifest["later"], manifest["user"]["displayName"]) == (1, "安")
