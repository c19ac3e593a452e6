// What paths can reach in C++.
#include <memory>
#include <string>
#include <vector>

#define KEEP __attribute__((noinline))

namespace shop
{
enum class State { Open, Paid };
int orders = 3;

struct Numbered {
	int id;
};

struct Customer {
	std::string name;
};

struct Order : Numbered {
	State state;
	std::unique_ptr<Customer> buyer;
	std::shared_ptr<Customer> seller;
	std::vector<int> prices;

	KEEP int t_pay(const Customer &by, std::shared_ptr<Customer> &to)
	{
		state = State::Paid;
		return id + by.name.size() + to->name.size() + orders;
	}
};
} // namespace shop

int main()
{
	using namespace shop;
	Order order{ { 7 }, State::Open, std::make_unique<Customer>(), {}, { 10, 20, 30 } };
	order.buyer->name = "a name that is too long to lie inside";
	auto bank = std::make_shared<Customer>(Customer{ "bank" });
	order.t_pay({ "first" }, bank);
	order.seller = bank;
	order.t_pay({ "second" }, bank);
}
