import subprocess
import sys

WORKER = """
import sys
from lapopt.streams import private_streams
requests, replies = private_streams()
print("noise", len(sys.stdin.read()), end="", flush=True)
replies.write(requests.read())
replies.flush()
"""


def test_other_code_in_a_worker_neither_sees_nor_spoils_its_messages():
    done = subprocess.run([sys.executable, "-c", WORKER], input=b"a\r\n\x1a", capture_output=True)
    assert (done.stdout, done.stderr) == (b"a\r\n\x1a", b"noise 0")
