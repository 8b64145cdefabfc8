import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from fastapi import FastAPI

from baton import create_app
from tests.support.server import eventually, served
from tests.support.streams import post, start, stream, until

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server {{
        listen 127.0.0.1:{port};
        location /tools/baton/ {{
            proxy_pass {upstream};
            proxy_http_version 1.1;
            proxy_set_header X-Forwarded-For $remote_addr;
        }}
    }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def nginx(folder, port, upstream):
    if not (program := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        pytest.skip("nginx is not installed")
    (folder / "nginx.conf").write_text(NGINX.format(port=port, upstream=upstream))
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually(lambda: listens(port))
            yield
        finally:
            process.terminate()


def run_a_job(server):
    """Each answer is read while the stream is open, so a proxy that buffered it would time out."""
    admin = server.client("admin")
    conversation = start(admin)
    with stream(admin, conversation) as frames:
        location = post(admin, conversation, server.request).headers["Location"]
        (ref,) = until(frames, "turn_end")[-1].data["data"]["refs"]
        admin.post(f"/api/drafts/{ref}/decision", json={"verdict": "approve"})
        until(frames, "delivery")
    assert location.startswith(f"{server.url}/api/turns/")
    assert admin.get(location).json()["drafts"][0]["delivery"]["state"] == "sent"
    assert f'href="{server.url}/openapi.json"' in admin.get("/docs").text
    assert server.url.endswith(admin.get("/openapi.json").json()["servers"][0]["url"])


@pytest.mark.slow
@pytest.mark.parametrize("slash", ["/", ""], ids=["prefix stripped", "prefix kept"])
def test_a_job_streams_through_nginx_under_a_prefix(tmp_path, slash):
    port = free_port()
    public = f"http://127.0.0.1:{port}/tools/baton"
    with served(public_url=public) as server, nginx(tmp_path, port, server.url + slash):
        server.url = public
        run_a_job(server)
        link = server.desk.inbox(server.user("admin"), "approved")[0].body.split()[-1]
        assert "You are unsubscribed" in server.client().post(link).text


def mounted(desk, lifespan=False):
    baton = create_app(desk)
    host = FastAPI(lifespan=baton.router.lifespan_context if lifespan else None)
    host.mount("/outreach", baton)
    host.state.closing = baton.state.closing
    return host


def test_a_job_runs_inside_another_app_although_no_lifespan_does():
    with served(make_app=mounted) as server:
        server.url += "/outreach"
        run_a_job(server)
        assert server.client().get("/api/drafts").json()["error"]["code"] == "not_identified"


def test_a_host_that_takes_over_the_lifespan_gets_the_worker():
    with served(worker=False, make_app=lambda desk: mounted(desk, lifespan=True)) as server:
        admin = server.user("admin")
        server.desk.pause(admin)
        server.desk.approve(admin, server.pending().ref)
        server.desk.lift_pause(admin)
        assert len(eventually(server.outbox)) == 1
