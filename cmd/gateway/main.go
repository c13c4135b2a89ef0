// Gateway is Headgate's stock binary.
package main

import "example.com/headgate"

func main() { headgate.Main(headgate.New()) }
