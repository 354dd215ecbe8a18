from nsexport.model.interpreter import tune

tune()
