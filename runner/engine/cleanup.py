"""Clear away what earlier commands left with providers, whichever runs they belonged to."""

import asyncio
from contextlib import suppress

from runner.ask.uploads import deletable, delete_upload
from runner.engine.plan import Plan
from runner.errors import ClibenchError
from runner.provider.catalog import Catalog, read_environment
from runner.provider.model import Model
from runner.store import Store
from runner.store.jobs import BatchJob
from runner.store.uploads import Upload


async def delete_uploads(plan: Plan, store: Store, *, within_s: float) -> None:
    """Whatever is not deleted stays on record, and is named when the run ends."""
    with suppress(TimeoutError, ClibenchError):
        async with asyncio.timeout(within_s):
            await asyncio.gather(*(_delete(plan, store, *each) for each in deletable(store)))


async def _delete(plan: Plan, store: Store, job: BatchJob, upload: Upload) -> None:
    with suppress(ClibenchError):  # Such as a provider whose file is not in this run's --providers-dir.
        if model := _model_for(job, plan):
            from runner.provider.batch import batch_service

            service = batch_service(model)
            try:
                await delete_upload(store, model, service, job, upload)
            finally:
                await service.close()


def _model_for(job: BatchJob, plan: Plan) -> Model | None:
    """A key goes only to an address that it is set up for now: a merged store may name any other."""
    catalog = Catalog(read_environment(), plan.settings.providers_dir)
    default = catalog.model(job.model)
    for model in (*(target.model for target in plan.targets.values()), default):
        if (model.provider.name, model.endpoint) == (default.provider.name, job.endpoint):
            return None if model.missing else model
    return None
