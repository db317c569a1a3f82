// Command witness-peer meets evosign through Go's own packages for notes and trees: as a verifier
// of its checkpoints and receipts, and as another project's log. Any surprise ends it with a panic.
//
//	checkpoints FILE NOTE-KEY WITNESS-KEY   verify a host's stored checkpoints, and print their sizes
//	receipt SIG NOTE-KEY WITNESS-KEY        verify SIG.tlog-proof, and print its period
//	keys N                                  print the note keys of the first N test logs
//	load WITNESS-KEY URL N SECONDS          grow N logs at once, and print the cosignatures a second
//	race WITNESS-KEY URL...                 fork the first log at the replicas, until stdin ends
package main

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

func main() {
	arguments := os.Args[2:]
	switch os.Args[1] {
	case "checkpoints":
		verifyCheckpoints(arguments[0], arguments[1], arguments[2])
	case "receipt":
		verifyReceipt(arguments[0], arguments[1], arguments[2])
	case "keys":
		for number := range must(strconv.Atoi(arguments[0])) {
			fmt.Println(newLog(number, "").noteKey)
		}
	case "load":
		seconds := time.Duration(must(strconv.Atoi(arguments[3]))) * time.Second
		load(arguments[0], arguments[1], must(strconv.Atoi(arguments[2])), seconds)
	case "race":
		race(arguments[0], arguments[1:])
	default:
		panic("unknown command")
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func demand(holds bool, complaint ...any) {
	if !holds {
		panic(fmt.Sprintln(complaint...))
	}
}
