package nightherd_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite testdata/api.txt")

// Each line of testdata/api.txt is promised for good. Lines may be added, and none may go.
func TestWhatIsExportedIsPinned(t *testing.T) {
	var lines []string
	for _, name := range must(filepath.Glob("*.go"))(t) {
		if !strings.HasSuffix(name, "_test.go") {
			lines = append(lines, exported(must(parser.ParseFile(token.NewFileSet(), name, nil, 0))(t))...)
		}
	}
	slices.Sort(lines)
	surface := strings.Join(lines, "\n") + "\n"
	if *update {
		want(t, os.WriteFile("testdata/api.txt", []byte(surface), 0o666), nil)
	}
	if diff := cmp.Diff(string(must(os.ReadFile("testdata/api.txt"))(t)), surface); diff != "" {
		t.Errorf("the API has changed (-promised +now); if that only adds to it, run with -update:\n%s", diff)
	}
	for _, used := range regexp.MustCompile(`\b([a-z]\w*)\.[A-Z]\w*`).FindAllStringSubmatch(surface, -1) {
		if !slices.Contains([]string{"context", "json", "time"}, used[1]) {
			t.Errorf("%s shows through the API", used[0])
		}
	}
}

func exported(file *ast.File) (lines []string) {
	add := func(name *ast.Ident, format string, args ...any) {
		if name.IsExported() {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf(format, args...)))
		}
	}
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl:
			signature := types.ExprString(n.Type)
			if n.Recv == nil {
				add(n.Name, "%s %s", n.Name, signature)
				break
			}
			receiver := types.ExprString(n.Recv.List[0].Type)
			if typeName := strings.TrimPrefix(receiver, "*"); token.IsExported(typeName) {
				add(n.Name, "%s.%s method of %s: %s", typeName, n.Name, receiver, signature)
			}
		case *ast.ValueSpec:
			for i, name := range n.Names {
				if n.Type != nil && i < len(n.Values) {
					add(name, "%s %s = %s", name, types.ExprString(n.Type), types.ExprString(n.Values[i]))
				} else {
					add(name, "%s value", name)
				}
			}
		case *ast.TypeSpec:
			s, isStruct := n.Type.(*ast.StructType)
			if !isStruct {
				add(n.Name, "%s type %s", n.Name, types.ExprString(n.Type))
				break
			}
			add(n.Name, "%s struct", n.Name)
			for _, field := range s.Fields.List {
				typ := types.ExprString(field.Type)
				if field.Tag != nil {
					typ += " " + field.Tag.Value
				}
				if field.Names == nil {
					add(n.Name, "%s embeds %s", n.Name, typ)
				}
				for _, name := range field.Names {
					if name.IsExported() {
						add(n.Name, "%s.%s %s", n.Name, name, typ)
					}
				}
			}
		default:
			return true
		}
		return false
	})
	return lines
}
