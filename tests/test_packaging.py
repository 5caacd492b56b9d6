import shutil
import subprocess
import sys
import zipfile

from tests.support import ROOT, run_python


def test_a_wheel_built_from_the_sdist_is_whole_and_runs_by_itself(tmp_path, monkeypatch):
    source, site = tmp_path / "source", tmp_path / "site"
    junk = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "tests")
    shutil.copytree(ROOT, source, symlinks=True, ignore=junk)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", source], check=True, capture_output=True)
    with zipfile.ZipFile(*source.glob("dist/*.whl")) as wheel:
        wheel.extractall(site)
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}

    expected = {"pytest_xplace.py"}
    for folder, prefix in ("xplace", ""), ("devices", "xplace/"), ("kernels", "xplace/"):
        files = (path for path in (source / folder).rglob("*") if path.is_file())
        expected |= {prefix + path.relative_to(source).as_posix() for path in files}
    assert packed == expected

    monkeypatch.chdir(site)
    program = """
        import xplace as xp
        print(xp.__file__, (xp.ones(2, device="xpu:kl2") / 4).tolist())
    """
    assert run_python(program, PYTHONPATH=str(site)) == f"{site / 'xplace' / '__init__.py'} [0.25, 0.25]"
