"""Get a reply to a request. `Sender.reply_to` shows the way: cache, budget, rate limit, retry, provider."""
