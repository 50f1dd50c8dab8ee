#include "readers/tracedat/printk.h"

struct conversion {
	bool left, zeros, alternate;
	char sign; // '+', ' ' or 0
	int64_t width, precision; // a negative precision is none
	unsigned size;
};

struct printer {
	struct buffer *out;
	struct str format;
	struct cursor args;
	unsigned long_size;
	const struct address_table *symbols;
};

// An argument is aligned to its size, but to four bytes at most.
static uint64_t take_argument(struct printer *printer, unsigned size)
{
	cursor_skip(&printer->args, -printer->args.at & (MIN(size, 4) - 1));
	return cursor_uint(&printer->args, size);
}

static char take_char(struct printer *printer)
{
	char c = printer->format.length ? printer->format.data[0] : 0;

	printer->format = str_skip(printer->format, 1);
	return c;
}

static int64_t take_amount(struct printer *printer)
{
	int64_t amount = 0;

	if (str_eat(&printer->format, "*"))
		amount = sign_extend(take_argument(printer, 4), 32);
	else
		while (printer->format.length && is_digit(printer->format.data[0])) {
			amount = amount * 10 + (take_char(printer) - '0');
			amount = MIN(amount, LONGEST_KERNEL_TEXT);
		}
	return MAX(MIN(amount, LONGEST_KERNEL_TEXT), -LONGEST_KERNEL_TEXT);
}

static struct conversion take_conversion(struct printer *printer)
{
	struct str *format = &printer->format;
	struct conversion spec = {.precision = -1, .size = 4};

	while (format->length && format->data[0] && strchr("-+ #0", format->data[0])) {
		char flag = take_char(printer);

		spec.left |= flag == '-';
		spec.zeros |= flag == '0';
		spec.alternate |= flag == '#';
		if (flag == '+' || (flag == ' ' && !spec.sign))
			spec.sign = flag;
	}
	spec.width = take_amount(printer);
	spec.left |= spec.width < 0;
	spec.width = llabs(spec.width);
	if (str_eat(format, "."))
		spec.precision = take_amount(printer);
	if (str_eat(format, "ll") || str_eat(format, "L"))
		spec.size = 8;
	else if (str_eat(format, "l") || str_eat(format, "z") || str_eat(format, "Z") ||
		 str_eat(format, "t"))
		spec.size = printer->long_size;
	else if (str_eat(format, "h"))
		spec.size = str_eat(format, "h") ? 1 : 2;
	return spec;
}

static void put_padded(struct buffer *out, const struct conversion *spec, const char *prefix,
		       int64_t zeros, struct str body)
{
	size_t length = strlen(prefix) + (size_t)MAX(zeros, 0) + body.length;
	size_t spaces = (size_t)spec->width - MIN((size_t)spec->width, length);

	buffer_repeat(out, " ", spec->left ? 0 : spaces);
	buffer_text(out, prefix);
	buffer_repeat(out, "0", (size_t)MAX(zeros, 0));
	buffer_str(out, body);
	buffer_repeat(out, " ", spec->left ? spaces : 0);
}

static void put_integer(struct printer *printer, const struct conversion *spec, char letter)
{
	uint64_t value = take_argument(printer, spec->size);
	unsigned base = letter == 'o' ? 8 : (letter | 0x20) == 'x' ? 16 : 10;
	char prefix[3] = {0}, digits[24], *first = digits + sizeof(digits);

	if (letter == 'd' || letter == 'i') {
		int64_t number = sign_extend(value, 8 * spec->size);

		prefix[0] = number < 0 ? '-' : spec->sign;
		value = number < 0 ? -(uint64_t)number : value;
	} else if (spec->alternate && (base == 16 || (base == 8 && value))) {
		prefix[0] = '0';
		prefix[1] = base == 16 ? letter : 0;
	}
	do
		*--first = (letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[value % base];
	while (value /= base);

	int64_t length = digits + sizeof(digits) - first, least = spec->precision;

	if (spec->zeros && !spec->left)
		least = MAX(least, spec->width - (int64_t)strlen(prefix));
	put_padded(printer->out, spec, prefix, least - length, (struct str){first, (size_t)length});
}

static void put_string(struct printer *printer, const struct conversion *spec)
{
	struct str text = cursor_text(&printer->args);

	put_padded(printer->out, spec, "", 0,
		   spec->precision < 0 ? text : str_head(text, (size_t)spec->precision));
}

static void put_pointer(struct printer *printer, struct conversion *spec)
{
	char kind = 0;

	while (printer->format.length &&
	       (is_letter(printer->format.data[0]) || is_digit(printer->format.data[0]))) {
		char letter = take_char(printer);

		kind = kind ? kind : letter;
	}
	// What must be read through the pointer, such as %pI4, was made text when it was recorded.
	if (kind && !strchr("sSfFxKe", kind)) {
		spec->precision = -1;
		put_string(printer, spec);
		return;
	}

	uint64_t address = take_argument(printer, printer->long_size);
	const struct address_entry *symbol =
		kind && strchr("sSfF", kind) ? address_table_around(printer->symbols, address)
					     : NULL;

	if (symbol)
		buffer_str(printer->out, symbol->text);
	if (symbol && kind != 'S' && kind != 'F')
		return;
	buffer_text(printer->out, symbol ? "+0x" : "0x");
	buffer_hex(printer->out, address - (symbol ? symbol->address : 0));
}

static bool put_conversion(struct printer *printer)
{
	struct conversion spec = take_conversion(printer);
	char letter = take_char(printer);

	if (letter == '%') {
		buffer_char(printer->out, '%');
	} else if (letter == 'c') {
		char c = (char)take_argument(printer, 1);

		put_padded(printer->out, &spec, "", 0, (struct str){&c, 1});
	} else if (letter == 's') {
		put_string(printer, &spec);
	} else if (letter == 'p') {
		put_pointer(printer, &spec);
	} else if (letter && strchr("diuoxX", letter)) {
		put_integer(printer, &spec, letter);
	} else {
		return false;
	}
	return !cursor_overran(&printer->args);
}

bool printk_format(struct buffer *out, struct str format, struct cursor args, unsigned long_size,
		   const struct address_table *symbols)
{
	struct printer printer = {out, format, args, long_size, symbols};
	size_t start = out->length;

	for (struct str plain; str_cut(printer.format, "%", &plain, &printer.format);) {
		buffer_str(out, plain);
		if (!put_conversion(&printer) || out->length - start > LONGEST_KERNEL_TEXT)
			return false;
	}
	buffer_str(out, printer.format);
	return true;
}
