"""What a reply cost, by the prices of genai-prices."""

from decimal import Decimal

from weft_codec import ModelFinish, WeftError
from weft_codec._for_shell import billed, plain_id


def cost(finish: ModelFinish, *, batch: bool = False) -> Decimal:
    """US dollars at Anthropic's list prices, with compaction, advisors and declined attempts. Needs the extra `cost`.

    Raises WeftError for a model that has no known price.
    """
    if not isinstance(finish, ModelFinish):
        raise TypeError(f"finish: must be ModelFinish, not {type(finish).__name__}")
    if not isinstance(batch, bool):
        raise TypeError(f"batch: must be bool, not {type(batch).__name__}")
    try:
        import genai_prices
    except ImportError:
        raise WeftError("cost needs genai-prices: install weft-anthropic[cost], or pip install genai-prices") from None
    context = {"processing": "batch"} if batch or finish.raw_usage.get("service_tier") == "batch" else {}
    if finish.raw_usage.get("speed") == "fast":
        context["speed"] = "fast"
    total = Decimal()
    for model, usage in billed(finish):
        counts = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cached_input_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            cache_write_1h_tokens=usage.cache_write_1h_tokens,
            web_searches=usage.web_search_requests,
        )
        try:
            price = genai_prices.calc_price(counts, plain_id(model), provider_id="anthropic", price_context=context)
        except (LookupError, ValueError) as error:
            raise WeftError(f"finish: genai-prices cannot price this reply of the model {model!r}: {error}") from error
        total += price.total_price
    return total
