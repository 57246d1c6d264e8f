import asyncio
import threading
from functools import partial

from runner.engine.execution import run_and_close
from runner.provider.executor import inline


def test_only_a_calls_set_up_stays_on_the_loops_thread():
    async def on_this_thread(function, *, during_call):
        inline.set(during_call)
        return await asyncio.get_running_loop().run_in_executor(None, function) == threading.get_ident()

    async def main():
        set_up, look_up = partial(threading.get_ident), threading.get_ident
        return [
            await on_this_thread(set_up, during_call=True),
            await on_this_thread(look_up, during_call=True),
            await on_this_thread(set_up, during_call=False),
        ]

    assert run_and_close(asyncio.new_event_loop(), main()) == [True, False, False]
