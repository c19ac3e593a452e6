// Goroutines that grow their stacks, change threads, panic and exit. The argument picks which.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"sync"
)

//go:noinline
func leaf(n int) int { return n & 1 }

// Each level takes a kilobyte, so the stack is moved several times on the way down.
//
//go:noinline
func deepen(n int) int {
	var room [128]int
	room[n%len(room)] = n
	if n == 0 {
		runtime.GC()
		return leaf(1)
	}
	return deepen(n-1) + room[n%len(room)]
}

//go:noinline
func hop(n int) int {
	runtime.Gosched()
	return leaf(n)
}

//go:noinline
func wander(hops int) (sum int) {
	for i := 0; i < hops; i++ {
		sum += hop(i)
	}
	return sum
}

//go:noinline
func fail() { panic("no") }

//go:noinline
func attempt() { fail() }

//go:noinline
func mend() { recover() }

//go:noinline
func survive() {
	defer mend()
	attempt()
}

//go:noinline
func quit() { runtime.Goexit() }

//go:noinline
func serve(requests chan int, replies chan int) {
	for n := range requests {
		replies <- leaf(n)
	}
}

func together(count int, work func()) {
	var group sync.WaitGroup
	group.Add(count)
	for i := 0; i < count; i++ {
		go func() {
			defer group.Done()
			work()
		}()
	}
	group.Wait()
}

func main() {
	switch os.Args[1] {
	case "grow":
		together(3, func() { deepen(200) })
	case "wander":
		together(8, func() { wander(300) })
	case "many":
		for i := 0; i < 50; i++ {
			together(100, func() { leaf(1) })
		}
	case "panic":
		survive()
		survive()
		together(1, quit)
		// The goroutine is still on its way out when it reports that it is done.
		for runtime.NumGoroutine() > 1 {
			runtime.Gosched()
		}
	case "wait":
		requests, replies := make(chan int), make(chan int)
		go serve(requests, replies)
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			requests <- len(lines.Text())
			fmt.Println(<-replies)
		}
	}
	fmt.Println("done")
}
