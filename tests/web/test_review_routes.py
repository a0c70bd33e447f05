"""Filing, reviewing and undoing through the app's routes, without a browser."""

from starlette.testclient import TestClient

from echo_notes.web.server import create_app
from tests.support.memory import MYSQL, POSTGRES, PRIYA, entry_for, meeting, new_memory


def test_a_meeting_is_filed_and_reviewed_and_each_answer_is_undone(vault):
    memory, unnamed = new_memory(vault), POSTGRES._replace(subject="")
    first = meeting(vault, "2026-03-02", unnamed, PRIYA, title="Atlas weekly")
    meeting(vault, "2026-03-09", MYSQL)
    old, other, new = (entry_for(memory, fact).id for fact in (unnamed, PRIYA, MYSQL))
    app, address = create_app(vault, 8000, "token"), "http://127.0.0.1:8000"
    client = TestClient(app, address, headers={"Authorization": "Bearer token"})

    def post(route, **values):
        assert (answer := client.post(route, json=values)).is_success, answer.text

    def shows(route, text):
        answer = client.get(route)
        assert answer.is_success, answer.text
        return text in answer.text

    assert shows(f"/projects/hint?path={first.path}", "belong to Atlas")
    post("/projects/assign", project="Atlas", paths=first.path)
    post("/review/decide", id=other, status="rejected", was=PRIYA.value)
    post("/review/approve", ids=f"{old} {other}")
    assert shows("/review/rejected?words=security", PRIYA.value)
    post("/review/unrelated", later=new, earlier=old)
    assert not shows("/review/meeting", POSTGRES.value) and shows("/review/pairs", "Unrelated")
    post("/review/undo")
    assert shows("/review/meeting", POSTGRES.value)
    post("/review/relate", later=new, earlier=old, type="supersedes", id=new, was=MYSQL.value)
    assert shows("/projects/thread?name=Atlas", "Instead of")
    post("/review/reopen", later=new, earlier=old, relation=memory.relations()[0]["id"])
    assert shows("/review", POSTGRES.value)

    post("/review/edit", id=new, subject="Titan", type="project", kind="fact")
    post("/memory/merge", type="project", name="Atlas", other="Titan")
    post("/memory/add", text="It ships in May", subject="Atlas", type="project", kind="", date="")
    assert [entry.subject for entry in memory.entries("approved")] == ["Titan"] * 3
    post("/memory/part", type="project", name="atlas")
    assert entry_for(memory, unnamed).subject == "Atlas"
    assert all(shows(f"/projects/{tab}", "Atlas") for tab in ("actions", "report"))
    assert shows("/projects/actions?project=Nope", "No project is known as Nope")
    post("/projects/rename", project="Atlas", name="Comet")
    assert shows("/projects", "Comet")
