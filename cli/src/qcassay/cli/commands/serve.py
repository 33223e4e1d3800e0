from pathlib import Path

import click

from qcassay.cli.options import INPUT_FILE, data_option, workers_option


@click.command()
@data_option
@click.option("--port", type=click.IntRange(0, 65535), default=8400, help="0 takes any free port.")
@click.option("--host", default="127.0.0.1", help="Beyond loopback, TLS or a proxy is needed.")
@workers_option
@click.option("--tls-certificate", type=INPUT_FILE, help="A PEM certificate chain.")
@click.option("--tls-key", type=INPUT_FILE, help="Its private key.")
@click.option("--behind-proxy", is_flag=True, help="A proxy adds TLS, or the network is private.")
@click.option(
    "--lease-seconds",
    type=click.FloatRange(1, 86400),
    default=90,
    help="How long a worker may be silent before its work runs elsewhere.",
)
def serve(
    data: Path,
    port: int,
    host: str,
    workers: int | None,
    tls_certificate: Path | None,
    tls_key: Path | None,
    behind_proxy: bool,
    lease_seconds: float,
) -> None:
    """Run the API, the dashboard, the database and local workers.

    An administrator's token is written to DATA/token. To use your own MongoDB, set QCASSAY_MONGODB_URI.
    """
    from qcassay.api.service import local_service
    from qcassay.cli.output import note
    from qcassay.cli.service import keep_serving
    from qcassay.server.service import Listener

    listener = Listener(host, port, tls_certificate, tls_key, behind_proxy)
    with local_service(data, workers, listener=listener, lease_seconds=lease_seconds) as service:
        note(f"The API is at {service.url}/docs, and its token is in {data / 'token'}")
        keep_serving(service, data)
