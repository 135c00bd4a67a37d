import subprocess
import zipfile

from tests.conftest import ROOT


def test_the_wheel_holds_the_prompts_and_the_completion_scripts(tmp_path):
    subprocess.run(["uv", "build", "--quiet", "--out-dir", tmp_path, ROOT], check=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {f"memorybot/prompts/{path.name}" for path in (ROOT / "prompts").iterdir()} <= set(names)
    assert "memorybot/frontends/cli/scripts/completion.zsh" in names
