/// A name that demangles in three ways.
namespace shop
{
int price(int count)
{
	return 3 * count;
}
} // namespace shop

int main()
{
	return shop::price(0);
}
