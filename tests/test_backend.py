import subprocess
import sys

SCRIPT = """
import gc, sys
import hepnets.archs, keras
assert gc.isenabled() and not {"sklearn", "matplotlib"} & set(sys.modules)
assert keras.wrappers.SKLearnClassifier.__mro__[-2].__module__.startswith("sklearn")
from keras.visualization import plot_image_gallery
"""


def test_the_slow_parts_of_keras_are_imported_on_use():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
