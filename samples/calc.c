/// A calculator whose recursive descent makes a call tree worth looking at: calc '2*(3+4)'
#include <stdio.h>
#include <stdlib.h>

static long parse_sum(char **text);

static long parse_factor(char **text)
{
	if (**text != '(')
		return strtol(*text, text, 10);

	++*text;
	long value = parse_sum(text);
	if (**text == ')')
		++*text;
	return value;
}

static long parse_product(char **text)
{
	long value = parse_factor(text);
	while (**text == '*') {
		++*text;
		value *= parse_factor(text);
	}
	return value;
}

static long parse_sum(char **text)
{
	long value = parse_product(text);
	while (**text == '+') {
		++*text;
		value += parse_product(text);
	}
	return value;
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fputs("usage: calc EXPRESSION\n", stderr);
		return 2;
	}

	char *text = argv[1];
	long value = parse_sum(&text);
	if (*text) {
		fprintf(stderr, "calc: cannot read \"%s\"\n", text);
		return 1;
	}
	printf("%ld\n", value);
	return 0;
}
