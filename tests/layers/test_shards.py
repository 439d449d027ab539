import subprocess
import sys
from pathlib import Path


def test_two_devices_give_the_values_and_gradients_of_one():
    script = Path(__file__).with_name("two_devices.py")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
