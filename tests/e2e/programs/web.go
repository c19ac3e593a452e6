// An HTTP server on loopback that sums the numbers up to the one in the path.
package main

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
)

//go:noinline
func sum(n int) int {
	if n == 0 {
		return 0
	}
	return n + sum(n-1)
}

func answer(reply http.ResponseWriter, request *http.Request) {
	n, _ := strconv.Atoi(request.URL.Path[1:])
	fmt.Fprint(reply, sum(n))
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	panic(http.Serve(listener, http.HandlerFunc(answer)))
}
