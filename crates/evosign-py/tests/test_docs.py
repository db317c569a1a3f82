import re
import subprocess
import sys
from pathlib import Path

MANUAL = Path(__file__).parents[3] / "docs/python.md"


def test_the_examples_run_in_order():
    examples = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert len(examples) >= 5
    subprocess.run([sys.executable, "-W", "error", "-c", "".join(examples)], check=True)
