/// A name that demangles in three ways.
namespace shop
{
int price(int count)
{
	return 3 * count;
}
}

int main()
{
	return shop::price(0);
}
