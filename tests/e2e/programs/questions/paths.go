// What paths can reach in Go.
package main

type Peer struct {
	Name string
	Port int
}

type Base struct{ ID int }

type Request struct {
	Base
	Path   string
	Peer   *Peer
	Sizes  []int32
	Body   []byte
	Status int
}

var served int

//go:noinline
func t_handle(r *Request, tries int) int {
	served++
	r.Status = 200 + tries
	if r.Peer == nil {
		return -1
	}
	return 0
}

func main() {
	t_handle(&Request{Base{1}, "/a", &Peer{"local", 80}, []int32{4, 5}, []byte("hello"), 0}, 1)
	t_handle(&Request{Base{2}, "/missing", nil, nil, nil, 0}, 2)
}
