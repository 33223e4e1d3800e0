from pathlib import Path
from typing import TYPE_CHECKING

import click

from qcassay.cli.options import data_option, workers_option

if TYPE_CHECKING:
    from qcassay.client import Client


@click.command()
@click.option("--exit", "then_exit", is_flag=True, help="Stop when done, in place of keeping the dashboard up.")
@data_option
@click.option("--port", type=click.IntRange(0, 65535), default=0, show_default="any free one")
@workers_option
def demo(then_exit: bool, data: Path, port: int, workers: int | None) -> None:
    """Find a fast method for conformer energies, fit a surface to water, and show both in the dashboard."""
    from importlib import resources

    from qcassay.api.service import local_service
    from qcassay.cli.ranking import show_ranking
    from qcassay.cli.service import follow_study, keep_serving, relax_study, submit_study
    from qcassay.client import Client
    from qcassay.core.readers.study_file import read_study
    from qcassay.server.service import Listener

    submission = read_study(Path(str(resources.files("qcassay.cli") / "demo_study.toml")))
    with local_service(data, workers, listener=Listener(port=port)) as service:
        with Client(service.url, service.token) as client:
            # The fit is queued first, so that its kernels compile while the other workers run the study.
            surface_id = _start_water_surface(client)
            study = follow_study(client, submit_study(client, relax_study(client, submission)).id)
            show_ranking(client.rankings.of_study(study.id))
            _show_surface(client, surface_id, data / "demo-water.pip")
        if not then_exit:
            keep_serving(service, data)


def _start_water_surface(client: "Client") -> str:
    import numpy as np

    from qcassay.cli.service import follow_study

    minimum = np.array([[0, 0, 0], [0.77, 0.57, 0], [-0.77, 0.57, 0]])
    frames = minimum + np.random.default_rng(1).normal(0, 0.05, (300, 3, 3))
    structures = [{"symbols": ["O", "H", "H"], "coordinates_angstrom": xyz, "multiplicity": 1} for xyz in frames]
    study = {"name": "distorted water", "methods": ["gfn2"], "structures": structures, "gradients": True}
    return client.surfaces.fit_study(follow_study(client, client.studies.submit(study).id).id, "gfn2", "water").id


def _show_surface(client: "Client", surface_id: str, path: Path) -> None:
    summary = client.surfaces.wait(surface_id).result
    path.write_bytes(client.surfaces.download(surface_id))
    errors = summary["validation"]
    click.echo(
        f"\nA surface for water, fitted to gfn2 with {summary['terms']} terms, is within "
        f"{errors['energy_mae_mev']:.2g} meV and {errors['force_mae_mev_per_angstrom']:.2g} meV/Å on unseen frames.\n"
        f"It is the method pip:{surface_id}, and the file {path}"
    )
