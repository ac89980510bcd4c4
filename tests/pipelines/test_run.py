def test_smoke(project):
    r = project.run()
    print(r.out, r.err)
    assert r.code == 0
