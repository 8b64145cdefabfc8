"""A real Dovecot on loopback, with its own settings and a scratch folder."""

import grp
import itertools
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import trustme
from imapclient import IMAPClient

PROGRAM = shutil.which("dovecot", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
PASSWORD, TOKEN = "pässword/1", "token-for-sam"

_SETTINGS = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
mail_location = {storage}:{folder}/mail/%u
mail_fsync = never
passdb {{
  driver = static
  mechanisms = plain
  args = password={password}
}}
passdb {{
  driver = static
  mechanisms = xoauth2
  args = password={token}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%u
}}
namespace inbox {{
  inbox = yes
  mailbox Junk {{
    special_use = \\Junk
    auto = create
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


class Dovecot:
    """Every user name has a mailbox, and logs in with `PASSWORD` or `TOKEN`."""

    def __init__(self, storage="maildir"):
        self.storage = storage

    def __enter__(self):
        # Dovecot serves no mail as root, and pytest's folders are closed to other users.
        self.owner = pwd.getpwnam("dovecot") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        self.folder, self._users = Path(tempfile.mkdtemp(prefix="dovecot-")), itertools.count()
        self.folder.chmod(0o755)
        (self.folder / "mail").mkdir()
        os.chown(self.folder / "mail", self.owner.pw_uid, self.owner.pw_gid)
        authority, self.ca_file = trustme.CA(), self.folder / "ca.pem"
        authority.cert_pem.write_to_path(self.ca_file)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            self.folder / "server.pem"
        )
        with ExitStack() as stack:
            free = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
            self.port, self.tls_port = (listener.getsockname()[1] for listener in free)
        names = {"user": self.owner.pw_name, "group": grp.getgrgid(self.owner.pw_gid).gr_name}
        settings = self.folder / "dovecot.conf"
        settings.write_text(_SETTINGS.format(**vars(self), **names, password=PASSWORD, token=TOKEN), "utf-8")
        self._process = subprocess.Popen([PROGRAM, "-F", "-c", settings])
        deadline = time.monotonic() + 30
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)) as probe:
                if b"Dovecot" in probe.recv(1000):
                    return self
            time.sleep(0.02)
        self.__exit__()
        raise RuntimeError("Dovecot did not start.")

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait(30)
        shutil.rmtree(self.folder, ignore_errors=True)

    def mailbox(self, user=None):
        return Mailbox(self, user or f"user{next(self._users)}")


class Mailbox:
    def __init__(self, server, user):
        self.server, self.user, self.folder = server, user, server.folder / "mail" / user

    def url(self, scheme="imap", password=PASSWORD):
        log_in = quote(self.user, safe="") + (f":{quote(password, safe='')}" if password else "")
        port = self.server.tls_port if scheme == "imaps" else self.server.port
        return f"{scheme}://{log_in}@127.0.0.1:{port}"

    @contextmanager
    def client(self):
        """The owner's own mail program."""
        with IMAPClient("127.0.0.1", self.server.port, ssl=False, timeout=300) as client:
            client.plain_login(self.user, PASSWORD)
            yield client

    def add(self, *messages, folder="INBOX", flags=(), at=None):
        with self.client() as client:
            for message in messages:
                client.append(folder, message, flags, at)

    def flags(self):
        with self.client() as client:
            client.select_folder("INBOX", readonly=True)
            return {uid: set(flags) for uid, flags in client.get_flags(client.search()).items()}

    def rebuild(self):
        """Lose the index, as a restore does: the UIDs start again, under another UIDVALIDITY."""
        with self.client() as client:
            before = client.folder_status("INBOX")[b"UIDVALIDITY"]
        for file in self.folder.glob("dovecot*"):
            file.unlink()
        uids = self.folder / "dovecot-uidlist"
        uids.write_text(f"3 V{before + 100} N1\n")
        os.chown(uids, self.server.owner.pw_uid, self.server.owner.pw_gid)

    def fetched(self):
        """How many headers and bodies the server has given out, by its log of ended sessions."""
        deadline = time.monotonic() + 10
        while True:
            lines = (self.server.folder / "log").read_text().splitlines()
            ended = [line for line in lines if f"imap({self.user})" in line and "body_count=" in line]
            begun = [line for line in lines if f"Login: user=<{self.user}>" in line]
            if len(ended) >= len(begun) or time.monotonic() > deadline:
                counts = [dict(word.split("=", 1) for word in line.split() if "=" in word) for line in ended]
                return tuple(sum(int(one[name]) for one in counts) for name in ("hdr_count", "body_count"))
            time.sleep(0.02)
