package main

// Clients that fork one log at every step, so that a witness must choose.

import (
	"fmt"
	"io"
	"math/rand"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const racers = 6

// forks is what all the racers know.
type forks struct {
	sync.Mutex
	// Every tree that was submitted, by size. The witness has one of them.
	possible map[int64][]tree
	cosigned []tree
	largest  int64
}

// race prints each size that is cosigned.
func race(witnessKey string, urls []string) {
	f, l := forks{possible: map[int64][]tree{0: {{}}}}, newLog(0, witnessKey)
	var clients sync.WaitGroup
	var isOver atomic.Bool
	deadline := time.Now().Add(5 * time.Minute)
	for range racers {
		clients.Add(1)
		go func() {
			defer clients.Done()
			for old := int64(0); !isOver.Load() && time.Now().Before(deadline); {
				old = f.step(l, urls[rand.Intn(len(urls))], old)
			}
		}()
	}
	must(io.Copy(io.Discard, os.Stdin))
	isOver.Store(true)
	clients.Wait()

	newest := f.cosigned[slices.IndexFunc(f.cosigned, func(t tree) bool { return t.size == f.largest })]
	for _, t := range f.cosigned {
		demand(t.rootAt(t.size) == newest.rootAt(t.size), "two inconsistent trees were cosigned, at", t.size)
	}
}

// step extends one of the trees of the size old, and returns the size to go on from.
func (f *forks) step(l log, url string, old int64) int64 {
	f.Lock()
	candidates, acknowledged := f.possible[old], f.largest
	base := candidates[rand.Intn(len(candidates))]
	t := tree{base.size, slices.Clone(base.hashes)}.grown()
	f.possible[t.size] = append(f.possible[t.size], t)
	f.Unlock()

	status, answer, signed := l.submit(url, old, t)
	if status == 0 || status == 503 {
		time.Sleep(100 * time.Millisecond)
		return old
	}
	f.Lock()
	defer f.Unlock()
	if status == 200 {
		openCheckpoint(signed+answer, l.noteKey, l.witnessKey)
		demand(old >= acknowledged, "an acknowledged checkpoint was lost:", acknowledged)
		f.cosigned, f.largest = append(f.cosigned, t), max(f.largest, t.size)
		fmt.Println(t.size)
		return t.size
	}
	demand(status == 409 || status == 422, status, answer)
	// One refused tree in ten stays, so that forks go on being tried.
	if rand.Intn(10) > 0 {
		f.possible[t.size] = slices.DeleteFunc(f.possible[t.size], func(other tree) bool {
			return &other.hashes[0] == &t.hashes[0]
		})
	}
	if status == 422 {
		return old
	}
	size := must(strconv.ParseInt(strings.TrimSpace(answer), 10, 64))
	demand(size >= acknowledged, "an acknowledged checkpoint was lost:", acknowledged)
	return size
}
