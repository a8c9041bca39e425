"""The long-lived process of one simulated agent, which starts its hooks and its commands."""

import json
import subprocess
import sys
import tempfile

for line in sys.stdin:
    command, folder, given = json.loads(line)
    with tempfile.TemporaryFile() as output:  # A background job would keep a pipe open.
        done = subprocess.run(
            ["bash", "-c", command], cwd=folder, input=given.encode(), stdout=output, stderr=output
        )
        output.seek(0)
        print(json.dumps([done.returncode, output.read().decode(errors="replace")]), flush=True)
