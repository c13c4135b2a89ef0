// Package docs tests each way to install Headgate, the files in deploy/, and the commands, snippets and links in the
// docs.
package docs
