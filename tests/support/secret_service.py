"""A real Secret Service, on a bus of its own and with a home of its own."""

import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from support.programs import require

# With no service folders, the bus cannot start a second, locked keyring on demand.
_BUS = """<busconfig><type>session</type><listen>unix:path={home}/bus</listen>
<policy context="default"><allow own="*"/><allow send_destination="*"/>
<allow receive_sender="*"/></policy></busconfig>"""


@contextmanager
def running():
    """Yields the bus's address."""
    require("dbus-daemon", "gnome-keyring-daemon")
    with tempfile.TemporaryDirectory() as home, ExitStack() as processes:

        def start(*command, **pipes):
            process = subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL, **pipes)
            processes.enter_context(process)
            processes.callback(process.kill)
            return process

        variables = {"PATH": os.environ["PATH"], "HOME": home, "XDG_RUNTIME_DIR": home}
        settings = Path(home, "bus.conf")
        settings.write_text(_BUS.format(home=home))
        options = (f"--config-file={settings}", "--nofork", "--print-address")
        bus = start("dbus-daemon", *options, stdout=subprocess.PIPE)
        address = variables["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().decode().strip()
        options = ("--foreground", "--unlock", "--components=secrets")
        daemon = start(
            "gnome-keyring-daemon", *options, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
        )
        daemon.stdin.write(b"login password")
        daemon.stdin.close()
        _wait_for_the_service(address)
        yield address


def _wait_for_the_service(address):
    from jeepney.bus_messages import message_bus
    from jeepney.io.blocking import open_dbus_connection

    with closing(open_dbus_connection(address)) as connection:
        question = message_bus.NameHasOwner("org.freedesktop.secrets")
        for _ in range(400):
            if connection.send_and_get_reply(question).body[0]:
                return
            time.sleep(0.05)
    raise RuntimeError("gnome-keyring-daemon did not start")
