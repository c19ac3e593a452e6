"""asyncio's tasks, and multiprocessing's children."""

import asyncio
import multiprocessing
import sys


def leaf():
    pass


async def step(times):
    for _ in range(times):
        await asyncio.sleep(0)
        leaf()


async def stuck():
    try:
        await asyncio.Future()
    finally:
        leaf()


async def main():
    doomed = asyncio.create_task(stuck())
    await asyncio.gather(step(2), step(3))
    doomed.cancel()
    await asyncio.wait([doomed])


def child():
    leaf()


if __name__ == "__main__" and sys.argv[1] == "asyncio":
    asyncio.run(main())
elif __name__ == "__main__":
    process = multiprocessing.get_context(sys.argv[1]).Process(target=child)
    process.start()
    process.join()
    print(process.exitcode)
