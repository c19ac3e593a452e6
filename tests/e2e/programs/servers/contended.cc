// Each kind of lock is waited for once, in a function named wait_*, while one named hold_* has it.
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <thread>

#define KEEP __attribute__((noinline))

using namespace std::chrono_literals;

std::mutex plain, queue, quiet;
std::timed_mutex timed;
std::shared_mutex table;
std::condition_variable filled;
bool is_filled;

template <typename Work> std::thread start(Work work)
{
	std::thread thread(work);
	std::this_thread::sleep_for(150ms);
	return thread;
}

KEEP void wait_plain()
{
	std::lock_guard guard(plain);
}

KEEP std::thread hold_plain()
{
	std::lock_guard guard(plain);
	return start(wait_plain);
}

KEEP void wait_timed()
{
	std::unique_lock guard(timed, 60s);
}

KEEP std::thread hold_timed()
{
	std::lock_guard guard(timed);
	return start(wait_timed);
}

KEEP void wait_to_read()
{
	std::shared_lock guard(table);
}

KEEP std::thread hold_for_writing()
{
	std::unique_lock guard(table);
	return start(wait_to_read);
}

KEEP void wait_to_fill()
{
	std::lock_guard guard(queue);
	is_filled = true;
	filled.notify_one();
}

KEEP void hold_until_filled()
{
	std::unique_lock guard(queue);
	std::thread filler = start(wait_to_fill);
	while (!is_filled)
		filled.wait(guard);
	filler.join();
}

int main()
{
	for (int i = 0; i < 100000; i++)
		std::lock_guard guard(quiet);
	hold_plain().join();
	hold_timed().join();
	hold_for_writing().join();
	hold_until_filled();
	std::puts("done");
}
