// Go's types and its register convention. Each comment is a call, as it must be shown.
package main

import (
	"errors"
	"time"
)

type point struct{ x, y int32 }

type record struct {
	name  string
	score float64
	flags [1]uint8
}

type box[T any] struct{ item T }

var table [4]int64
var sink int

//go:noinline
func t_scalars(a int8, b uint16, c bool, d float32, e float64, f complex128, g uintptr) int64 {
	return int64(a) * 2
}

//go:noinline
func t_texts(name string, data []byte) (string, error) { return name[1:], nil }

//go:noinline
func t_slices(numbers []int16, none []float64, words []string) []int16 { return numbers[1:] }

//go:noinline
func t_interfaces(cause error, anything interface{}) (ok bool, again error) { return true, cause }

//go:noinline
func t_structs(p point, r record) (point, float64) { return point{p.y, p.x}, r.score }

//go:noinline
func t_stack(first int, pair [2]int16, a, b, c, d string, last int8) (n int, grid [3]uint8) {
	return first + int(last), [3]uint8{1, 2, 3}
}

//go:noinline
func t_unnamed(_ int, _ string, kept int, _ struct{}) int { return kept }

//go:noinline
func t_pointers(to *int64, m map[int]int, c chan int, wait time.Duration) *int64 { return to }

//go:noinline
func (p point) t_method(by int32) int32 { return p.x + by }

//go:noinline
func t_generic[T any](item T, count int) T { return item }

//go:noinline
func (b *box[T]) t_put(item T) { b.item = item }

var texts box[string]

// It is inlined here, and has a body of its own too.
func t_inlined(a int, _ int, b int) (int, bool) { return a - b, a > b }

var outOfLine = t_inlined

func main() {
	// | main.t_scalars(-3, 65535, true, 0.1, 1e+100, 1.5-2i, 7) = -6;
	t_scalars(-3, 65535, true, 0.1, 1e100, 1.5-2i, 7)
	// | main.t_texts("a\"b", "hi\0") = ("\"b", nil);
	t_texts("a\"b", []byte("hi\x00"))
	// | main.t_slices([1, -2, 3], nil, {array=ADDRESS, len=1, cap=1}) = [-2, 3];
	t_slices([]int16{1, -2, 3}, nil, []string{"a"})
	// | main.t_interfaces({*errors.errorString, ADDRESS}, {*int64, &main.table}) =
	// | (true, {*errors.errorString, ADDRESS});
	t_interfaces(errors.New("no"), &table[0])
	// | main.t_structs({x=1, y=2}, {name="n", score=0.5, flags={9}}) = ({x=2, y=1}, 0.5);
	t_structs(point{1, 2}, record{"n", 0.5, [1]uint8{9}})
	// | main.t_stack(1, {2, 3}, "a", "b", "c", "d", 4) = (5, {1, 2, 3});
	t_stack(1, [2]int16{2, 3}, "a", "b", "c", "d", 4)
	// | main.t_pointers(&main.table+8, NULL, ADDRESS, 1000) = &main.table+8;
	t_pointers(&table[1], nil, make(chan int), time.Microsecond)
	// | main.point.t_method({x=1, y=2}, 10) = 11;
	point{1, 2}.t_method(10)
	// | main.t_generic("g", 2) = "g";
	t_generic("g", 2)
	// | main.(*box).t_put(&main.texts, "p");
	texts.t_put("p")
	// | main.t_unnamed(1, "s", 3, {}) = 3;
	t_unnamed(1, "s", 3, struct{}{})
	sink, _ = t_inlined(sink, 0, 1)
	// | main.t_inlined(5, 0, 3) = (2, true);
	outOfLine(5, 0, 3)
}
