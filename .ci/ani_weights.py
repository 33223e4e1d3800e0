"""Puts the weights of ANI-1x where TorchANI looks for them, so that the tests need no model hub.

Its makers' wheel of release 2.2.4 holds them in an older format, which today's release can convert.
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

target = Path(sys.argv[1], "StateDicts", "ani1x_state_dict.pt")
if not target.exists():
    with tempfile.TemporaryDirectory() as folder:
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "torchani==2.2.4"]
        subprocess.run(download, cwd=folder, check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            wheel.extractall(folder)
        model = Path(folder, "torchani", "resources", "ani-1x_8x").rename(Path(folder, "Neurochem"))
        (model / "model.info").write_text(f"{next(model.glob('*.params')).name}\nsae_linfit.dat\ntrain\n8\n")

        os.environ["TORCHANI_DATA_DIR"] = folder
        import torch
        from torchani.neurochem import load_model_from_info_file

        target.parent.mkdir(parents=True, exist_ok=True)
        torch.save(load_model_from_info_file(model / "model.info").state_dict(), target)
