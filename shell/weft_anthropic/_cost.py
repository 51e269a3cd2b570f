"""What a reply cost, by the prices of genai-prices."""

from decimal import Decimal

from weft_codec import ModelFinish, Usage, WeftError
from weft_codec._for_shell import billed, plain_id, require

# Both hold for every model and every kind of token. genai-prices lacks the first for older models, and the second.
_BATCH = Decimal("0.5")
_US_ONLY = Decimal("1.1")


def cost(finish: ModelFinish, *, batch: bool = False) -> Decimal:
    """US dollars at Anthropic's list prices, with compaction, advisors and declined attempts. Needs the extra `cost`.

    Raises WeftError for a model that has no known price.
    """
    require(finish, "finish", ModelFinish)
    require(batch, "batch", bool)
    raw = finish.raw_usage
    is_fast = raw.get("speed") == "fast"
    tokens = sum((_price(model, usage, is_fast=is_fast) for model, usage in billed(finish)), Decimal())
    if batch or raw.get("service_tier") == "batch":
        tokens *= _BATCH
    if raw.get("inference_geo") == "us":
        tokens *= _US_ONLY
    return tokens + _price(finish.model, Usage(web_search_requests=finish.usage.web_search_requests), is_fast=is_fast)


def _price(model: str, usage: Usage, *, is_fast: bool) -> Decimal:
    try:
        import genai_prices
    except ImportError:
        raise WeftError("cost needs genai-prices: install weft-anthropic[cost], or pip install genai-prices") from None
    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_input_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cache_write_1h_tokens=usage.cache_write_1h_tokens,
        web_searches=usage.web_search_requests,
    )
    context = {"speed": "fast"} if is_fast else {}
    try:
        price = genai_prices.calc_price(counts, plain_id(model), provider_id="anthropic", price_context=context)
    except (LookupError, ValueError) as error:
        raise WeftError(f"finish: genai-prices cannot price this reply of the model {model!r}: {error}") from error
    return price.total_price
