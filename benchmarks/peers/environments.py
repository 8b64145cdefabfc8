"""The peers' virtual environments, built on first use in the user's cache folder."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

# CrewAI needs an older `openai` than the others do.
REQUIREMENTS = {
    "frameworks": [
        "beautifulsoup4==4.15.0",
        "langchain-openai==1.8.11",
        "langgraph==1.3.6",
        "langgraph-checkpoint-sqlite==3.1.2",
        "openai==3.76.1",
        "openai-agents==0.28.0",
    ],
    "crewai": ["beautifulsoup4==4.15.0", "crewai==1.15.44"],
}
NO_TELEMETRY = {
    "ANONYMIZED_TELEMETRY": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_TRACKING": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "true",
    "OTEL_SDK_DISABLED": "true",
}


@cache
def interpreter(name: str) -> Path:
    folder, wanted = user_cache_path("baton-peers") / name, "\n".join(REQUIREMENTS[name])
    installed = folder / "installed.txt"
    if not installed.exists() or installed.read_text() != wanted:
        print(f"Installing {name} in {folder}", file=sys.stderr)
        _build(folder, REQUIREMENTS[name])
        installed.write_text(wanted)
    return folder / "bin" / "python"


def _build(folder: Path, requirements: list[str]) -> None:
    python = folder / "bin" / "python"
    uv = shutil.which("uv", path=os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)]))
    subprocess.run(
        [sys.executable, "-m", "venv", "--clear", folder, *(["--without-pip"] if uv else [])], check=True
    )
    install: list[str | Path] = (
        [uv, "pip", "install", "--compile-bytecode", "--python", python]
        if uv
        else [python, "-m", "pip", "install", "--compile", "--disable-pip-version-check"]
    )
    subprocess.run([*install, "--quiet", *requirements], check=True)
