package cassandraconfig

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
)

const defaultPort = 9042

var (
	keyspaceName = regexp.MustCompile(`^\w{1,48}$`)
	hostName     = regexp.MustCompile(`^[\w.-]+$`)
)

// Address is a parsed Cassandra URL.
type Address struct {
	Hosts    []string // each with its port
	Port     int      // the first host's port, also used for nodes discovered from the cluster
	Keyspace string
}

// ParseURL parses cassandra://HOST:PORT,HOST2:PORT/KEYSPACE. Errors never quote url, which may contain a password.
func ParseURL(url string) (Address, error) {
	newError := func(reason string) (Address, error) {
		return Address{}, fmt.Errorf("the Cassandra URL %s; write it as cassandra://HOST:9042,HOST2:9042/KEYSPACE", reason)
	}
	rest, ok := strings.CutPrefix(url, "cassandra://")
	if !ok {
		return newError("has another scheme")
	}
	if strings.ContainsAny(rest, "@?") {
		return newError("takes no user, password or options, which go under stores in headgate.yaml")
	}
	hosts, keyspace, _ := strings.Cut(strings.TrimSuffix(rest, "/"), "/")
	if !keyspaceName.MatchString(keyspace) {
		return newError("needs a keyspace of 1 to 48 letters, digits or underscores")
	}
	a := Address{Keyspace: keyspace}
	for text := range strings.SplitSeq(hosts, ",") {
		host, port, err := parseHost(strings.TrimSpace(text))
		if err != nil {
			return newError(err.Error())
		}
		if a.Hosts == nil {
			a.Port = port
		}
		a.Hosts = append(a.Hosts, net.JoinHostPort(host, strconv.Itoa(port)))
	}
	return a, nil
}

func parseHost(text string) (host string, port int, err error) {
	if !strings.Contains(text, ":") || strings.HasSuffix(text, "]") {
		text += ":" + strconv.Itoa(defaultPort)
	}
	host, portText, err := net.SplitHostPort(text)
	if err != nil || !hostName.MatchString(host) && net.ParseIP(host) == nil {
		return "", 0, errors.New("has a host that is neither a name nor an address")
	}
	if port, err = strconv.Atoi(portText); err != nil || port < 1 || port > 65535 {
		return "", 0, errors.New("has a port that is not from 1 to 65535")
	}
	return host, port, nil
}
