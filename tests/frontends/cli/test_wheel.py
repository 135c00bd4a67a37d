import subprocess
import zipfile

from tests.conftest import ROOT


def test_the_wheel_holds_the_prompts_the_completion_scripts_and_the_files_of_the_page(tmp_path):
    subprocess.run(["uv", "build", "--quiet", "--out-dir", tmp_path, ROOT], check=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {f"memorybot/prompts/{path.name}" for path in (ROOT / "prompts").iterdir()} <= set(names)
    assert "memorybot/frontends/cli/scripts/completion.zsh" in names
    assert {"memorybot/frontends/page/style.css", "memorybot/frontends/page/clicks.js"} <= set(names)
