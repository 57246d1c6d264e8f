"""The providers' batch APIs, which answer within a day for half the price."""

from runner.errors import InputError
from runner.provider.batch.service import BatchService
from runner.provider.model import Model

__all__ = ["BatchService", "batch_service"]


def batch_service(model: Model) -> BatchService:
    """The batch API of `model`'s provider, any SDK of which is imported now. Close it when done."""
    match model.provider.batch:
        case "openai" | "azure":
            from runner.provider.batch.openai import AzureBatches, OpenAIBatches

            return AzureBatches(model) if model.provider.batch == "azure" else OpenAIBatches(model)
        case "anthropic":
            from runner.provider.batch.anthropic import AnthropicBatches

            return AnthropicBatches(model)
        case "gemini":
            from runner.provider.batch.gemini import GeminiBatches

            return GeminiBatches(model)
    raise InputError(f"{model.provider.name} has no batch API that can be used here.")
