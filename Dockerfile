FROM python:3.11-slim-bookworm AS build
COPY . /source
# As constraints, the lock file fixes every version without bringing the development tools.
RUN python -m venv /opt/qcassay \
 && /opt/qcassay/bin/pip install --no-cache-dir --constraint /source/requirements.lock /source

FROM python:3.11-slim-bookworm
# The tblite wheel uses the system's OpenMP library.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -r /var/lib/apt/lists
# A new volume takes the owner and the mode of the folder that it covers.
RUN useradd --uid 10001 --create-home qcassay \
 && install --directory --owner qcassay --mode 700 /srv/data /srv/worker-token
COPY --from=build /opt/qcassay /opt/qcassay
ENV PATH=/opt/qcassay/bin:$PATH QCASSAY_DATA=/srv/data
USER qcassay
WORKDIR /home/qcassay
CMD ["qcassay", "--help"]
