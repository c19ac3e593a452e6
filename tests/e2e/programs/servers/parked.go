// Three goroutines wait on a channel, and the first for input.
package main

import "os"

//go:noinline
func consume(jobs chan int, started chan bool) {
	started <- true
	<-jobs
}

func main() {
	jobs, started := make(chan int), make(chan bool)
	for i := 0; i < 3; i++ {
		go consume(jobs, started)
		<-started
	}
	os.Stdout.WriteString("ready\n")
	os.Stdin.Read(make([]byte, 1))
}
