package config

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"io/fs"
	"path/filepath"
)

const defaultFile = "headgate.yaml"

// readMainFile reads headgate.yaml, which need not exist unless a flag names it.
func readMainFile(flags Flags, target any) (*document, error) {
	doc, err := readDocument(cmp.Or(flags.Config, defaultFile))
	if errors.Is(err, fs.ErrNotExist) && flags.Config == "" {
		return &document{}, nil
	} else if err != nil {
		return nil, err
	}
	return doc, doc.decode("", doc.json, target)
}

func resolveDataDir(doc *document, flags Flags, data expandedString) string {
	return cmp.Or(flags.Data, resolvePath(filepath.Dir(doc.path), string(data)), "data")
}

// DataDir returns the data directory. It decodes no other key of headgate.yaml, so the file's secrets need not be set.
func DataDir(flags Flags) (string, error) {
	var f struct {
		Data        expandedString `json:"data"`
		UnknownKeys jsontext.Value `json:",embed"`
	}
	doc, err := readMainFile(flags, &f)
	if err != nil {
		return "", err
	}
	return resolveDataDir(doc, flags, f.Data), nil
}

// LoadStores is [Load] for only the data directory and the stores, so other secrets need not be set.
func LoadStores(flags Flags) (*Config, error) {
	var f struct {
		storageSettings
		UnknownKeys jsontext.Value `json:",embed"`
	}
	doc, err := readMainFile(flags, &f)
	if err != nil {
		return nil, err
	}
	c := &Config{Data: resolveDataDir(doc, flags, f.Data)}
	return c, c.addStores(doc, f.storageSettings, flags.Store)
}
